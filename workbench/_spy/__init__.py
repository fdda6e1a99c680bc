"""A live window on a training loop. `link` and `glimpse` run in the loop's process."""

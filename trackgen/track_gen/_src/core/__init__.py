"""What everything else is written in: knobs, results, seeds, launches and checks."""

"""The environments in the terms of Gymnasium and of training libraries."""

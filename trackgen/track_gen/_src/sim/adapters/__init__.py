"""The environments in Gymnasium's terms."""

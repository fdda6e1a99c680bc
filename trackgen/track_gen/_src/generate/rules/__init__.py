"""Rules in world units: how they are declared, steered toward and enforced."""

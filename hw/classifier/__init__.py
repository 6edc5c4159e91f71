"""The classifier: a fixed pipeline from samples to classes, built for one trained model."""

"""Classifiers: samples, encoders, training and scoring."""

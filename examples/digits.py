"""Train on scikit-learn's handwritten digits, and classify the test set. Usage: digits.py [model|rtl]

The data are from Alpaydin and Kaynak, UCI Machine Learning Repository.
"""

import sys

import numpy as np
from sklearn.datasets import load_digits

from hyperloom.model import Dataset, train
from hyperloom.sim import RtlClassifier

pixels, digits = load_digits(return_X_y=True)
training, test = (Dataset(pixels[part].astype(np.uint8), digits[part]) for part in (np.s_[:1400], np.s_[1400:]))
model = train(training, holdout=0, encoder="learned", dim=256, bits=4).model

# The pixels are whole numbers, so the hardware quantises them itself.
classifier = RtlClassifier(model, width=128) if sys.argv[1:] == ["rtl"] else model
predictions = classifier.predict(test.data)
print("The first ten are", *predictions[:10])
print("More than 90% are right:", np.mean(predictions == test.labels) > 0.9)

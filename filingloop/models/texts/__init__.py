"""Models of whole texts: classifiers, scorers and taggers."""

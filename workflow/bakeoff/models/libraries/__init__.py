"""Other libraries' estimators: scikit-learn's, those with its interface, and EconML's."""

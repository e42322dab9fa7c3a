"""Linear and logistic regression on a formula."""

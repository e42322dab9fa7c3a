// Logistic regression on weighted rows, so that equal rows can be given once.
data {
  int<lower=1> N;
  int<lower=1> K;
  matrix[N, K] X;
  vector<lower=0>[N] ones; // the weight of each row's 1s
  vector<lower=0>[N] trials; // the weight of its 0s and 1s together
  real<lower=0> prior_sd; // 0 for a flat prior
  // beta = shift + stretch * u. This helps a sampler but changes no posterior.
  vector[K] shift;
  matrix[K, K] stretch;
}
transformed data {
  vector[K] score = X' * ones;
}
parameters {
  vector[K] u;
}
model {
  vector[K] beta = shift + stretch * u;
  target += dot_product(score, beta) - dot_product(trials, log1p_exp(X * beta));
  if (prior_sd > 0) {
    target += normal_lpdf(beta | 0, prior_sd);
  }
}

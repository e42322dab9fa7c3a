// Linear regression that costs the same for any number of rows.
data {
  int<lower=1> N;
  int<lower=1> K;
  matrix[K + 1, K + 1] R; // from the QR decomposition of [X y]
  real<lower=0> prior_sd; // 0 for a flat prior
  // beta = shift + stretch * u, and sigma = unit * s. These help a sampler but change no posterior.
  vector[K] shift;
  matrix[K, K] stretch;
  real<lower=0> unit;
}
parameters {
  vector[K] u;
  real<lower=0> s;
}
model {
  vector[K] beta = shift + stretch * u;
  real sigma = unit * s;
  // The constant stays, because ADVI's stopping rule is relative to the density's size.
  target += -0.5 * N * log(2 * pi()) - N * log(sigma)
            - 0.5 * dot_self(R * append_row(beta, -1)) / square(sigma);
  if (prior_sd > 0) {
    target += normal_lpdf(beta | 0, prior_sd);
  }
}

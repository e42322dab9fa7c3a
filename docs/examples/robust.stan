data {
  int N;
  int K;
  matrix[N, K] X;
  vector[N] y;
  real nu;
}
parameters {
  vector[K] beta;
  real<lower=0> sigma;
}
model {
  beta ~ normal(0, 10);
  y ~ student_t(nu, X * beta, sigma);
}

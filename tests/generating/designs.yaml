# The data of published simulation studies, each as a `generate` block.
lunceford:
  n: 1000
  variables:
    X3: {distribution: bernoulli, p: 0.2}
    V3: {distribution: bernoulli, p: 0.25 + 0.5*X3}
    X1, V1, X2, V2:
      distribution: normal
      mean: (2*X3 - 1)*[1, 1, -1, -1]
      correlation: [[1, 0.5, -0.5, -0.5], [0.5, 1, -0.5, -0.5], [-0.5, -0.5, 1, 0.5], [-0.5, -0.5, 0.5, 1]]
    A: {distribution: bernoulli, p: expit(0.6*(X1 - X2 + X3))}
    Y: {distribution: normal, mean: -X1 + X2 - X3 + 2*A - V1 + V2 + V3}
li:
  n: 2000
  variables:
    X1..X3, Z4..Z6: {distribution: normal, correlation: 0.5}
    X4..X6: {value: Z4..Z6 < 0}
    A: {distribution: bernoulli, p: "expit(sum([0.15, 0.3, 0.3, -0.2, -0.25, -0.25]*X1..X6))"}
    Y: {distribution: normal, mean: "sum([-0.5, -0.5, -1.5, 0.8, 0.8, 1]*X1..X6) + 0.75*A"}
hainmueller:
  n: 300
  sample: {by: A, ratio: [2, 1]}
  variables:
    X1..X3: {distribution: normal, covariance: [[2, 1, -1], [1, 1, -0.5], [-1, -0.5, 1]]}
    X4: {distribution: uniform, low: -3, high: 3}
    X5: {distribution: chi_square, df: 1}
    X6: {distribution: bernoulli, p: 0.5}
    A: {distribution: bernoulli, p: "pnorm(sum([1, 2, -2, -1, -0.5, 1]*X1..X6)/sqrt(30))"}
    Y: {distribution: normal, mean: (X1 + X2 + X5)^2}
yang:
  n: 1500
  variables:
    X1..X3: {distribution: normal, covariance: [[2, 1, -1], [1, 1, -0.5], [-1, -0.5, 1]]}
    X4: {distribution: uniform, low: -3, high: 3}
    X5: {distribution: chi_square, df: 1}
    X6: {distribution: bernoulli, p: 0.5}
    A:
      distribution: multinomial
      levels: [a, b, c]
      logits: [0, 0.1*(X1^2 + sum(X2..X6)), 0.1*(X1 + sum(X2..X3^2) + sum(X4..X6))]
    Y:
      distribution: normal
      mean: >
        sum(((A == 'a') + (A == 'b')*[2, 3, 1, 2, 2, 2] + (A == 'c')*[3, 1, 2, -1, -1, -1])
        * (X1..X6 - [0, 0, 0, 0, 1, 0.5]))
austin:
  n: 10000
  variables:
    X1..X10: {distribution: normal}
    score: {value: "sum(log([rep(1.1, 3), rep(1.25, 3), rep(1.5, 3), 2])*X1..X10)"}
    A: {distribution: bernoulli, p: expit(logit(0.25) + score)}
    Y: {distribution: bernoulli, p: expit(logit(0.29) + score + log(0.6086645)*A)}
brookhart:
  n: 500
  variables:
    X1..X3: {distribution: normal}
    A: {distribution: bernoulli, p: pnorm(0.5*X1 + 0.75*X3)}
    Y: {distribution: poisson, mean: exp(0.5 + 4*(expit(3*X1) - 0.5) + X2 + 0.5*A)}
suk:
  clusters: {column: school, count: 150, size: 30}
  variables:
    W, U: {distribution: normal, per: school}
    X1, X3: {distribution: uniform, low: [-1, 0]}
    X2: {distribution: normal}
    f: {value: sum(X1..X3) + W + U + (U > 0) - X1*X2^2 + X3^2 + X2*(0 < X2 < 1.5) + X1*(X3 < 0.2)}
    A: {distribution: bernoulli, p: expit(-0.3 + 0.3*f)}
    Y: {distribution: normal, mean: 70 + 2*f + A*(2 + 2*X3)}
kahan:
  n: 20
  variables:
    X: {distribution: bernoulli, p: 0.5}
    A: {distribution: allocation, block: 4, strata: X}
    Y: {distribution: normal, mean: 2*X}
leyrat:
  n: 2000
  variables:
    Z1..Z3: {distribution: normal, correlation: 0.3}
    X1, X3: {value: [Z1, Z3 > 0], missing: expit(-1.3 + A + X2 - 0.4*Y)}
    X2: {value: Z2}
    A: {distribution: bernoulli, p: expit(-1.15 + 0.7*X1 + 0.6*X2 + 0.6*X3)}
    Y: {distribution: bernoulli, p: expit(-1.5 + 0.5*X1 + 0.5*X2 + 0.3*X3 + 1.221*A)}
morris:
  n: 300
  variables:
    A: {distribution: bernoulli, p: 0.5}
    T: {distribution: survival, baseline: weibull, rate: 0.1, shape: 1.5, log_hazard_ratio: -0.5*A}
    time: {value: "min(T, 5)"}
    event: {value: T <= 5}
denz:
  n: 500
  variables:
    X1, X3: {distribution: bernoulli, p: 0.5}
    X4, X6: {distribution: normal}
    X2, X5: {distribution: normal, mean: "0.3 + 0.1*[X3, X6]"}
    A: {distribution: bernoulli, p: expit(-1.2 + log(3)*X2^2 + log(1.5)*(X3 + X5) + log(2)*X6)}
    T:
      distribution: survival
      baseline: weibull
      rate: 2
      shape: 2.4
      log_hazard_ratio: log(1.8)*(X1 + X2 + X4) + log(2.3)*X5^2 - A
    C: {distribution: exponential, mean: 2}
    event: {value: T <= C}
    time: {value: event*T + (1 - event)*C}

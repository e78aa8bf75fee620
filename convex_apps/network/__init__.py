"""Network utility maximization: fair rates for flows that share links, and the prices that explain them."""

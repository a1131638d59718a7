# Fits a line by gradient descent. The first argument names the fault.
fault <- commandArgs(TRUE)[1]
descend <- function(weight, epoch) {
  if (epoch == 3 && fault == "raises") stop("the fold has no rows")
  if (epoch == 3 && fault == "caught") try(stop("the plot has no points"))
  if (epoch == 3 && fault == "package") library(xgboost)
  if (epoch == 3 && fault == "file") read.csv("folds.csv")
  if (epoch == 3 && fault == "memory") numeric(1e13)
  if (epoch == 3 && fault == "shape") diag(2) %*% diag(3)
  weight / 2
}
weight <- 1
for (epoch in 1:5) {
  weight <- descend(weight, epoch)
  cat(sprintf("epoch %d/5 loss %.4f\n", epoch, weight))
}

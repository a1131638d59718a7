# Fits a line by gradient descent. The first argument names the fault.
fault = ARGS[1]
function descend(weight, epoch)
    epoch == 3 && fault == "raises" && Dict(:rate => 1)[:decay]
    epoch == 3 && fault == "caught" && try error("no points") catch e; @warn "The plot failed" exception = (e, catch_backtrace()) end
    epoch == 3 && fault == "package" && @eval using Flux
    epoch == 3 && fault == "file" && readlines("folds.csv")
    epoch == 3 && fault == "memory" && zeros(10^13)
    epoch == 3 && fault == "shape" && ones(2, 2) * ones(3, 3)
    weight / 2
end
weight = 1.0
for epoch in 1:5
    global weight = descend(weight, epoch)
    println("epoch $epoch/5 loss $weight")
end

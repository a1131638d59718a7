"""Stands for the training that follows a job script's other commands."""

for epoch in range(1, 4):
    print(f"epoch {epoch}/3 loss {1 / epoch:.4f}")

import model
from flask import Flask, request

model.load()
app = Flask(__name__)


@app.post("/predict")
def predict():
    return model.predict(request.args["text"])

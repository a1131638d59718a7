from contextlib import asynccontextmanager

import model
from fastapi import FastAPI


@asynccontextmanager
async def lifespan(app):
    model.load()
    yield


app = FastAPI(lifespan=lifespan)


@app.api_route("/predict", methods=["GET", "POST"])
def predict(text: str):
    return model.predict(text)

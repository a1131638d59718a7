"""One of three workers under MultiWorkerMirroredStrategy. Worker 1 has the fault."""

import json
import os
import sys

import numpy as np
import tensorflow as tf
import tf_keras as keras

index = int(sys.argv[1])
fault = sys.argv[2] if index == 1 else None
cluster = {"worker": [f"127.0.0.1:{int(os.environ['PORT']) + offset}" for offset in range(3)]}
os.environ["TF_CONFIG"] = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})


def report(epoch, logs):
    if epoch == 2 and fault == "raises":
        print(logs["accuracy"])
    if epoch == 2 and fault == "leaves":
        sys.exit()


with tf.distribute.MultiWorkerMirroredStrategy().scope():
    model = keras.Sequential([keras.layers.Dense(2 if fault == "width" else 1, input_shape=(4,))])
    model.compile("sgd", "mse")
batches = tf.data.Dataset.from_tensor_slices((np.ones((96, 4), "f"), np.ones(96, "f"))).batch(12)
model.fit(batches, epochs=6, verbose=2, callbacks=[keras.callbacks.LambdaCallback(on_epoch_end=report)])

"""Fits a small classifier. The argument names a fault."""

import sys

import keras
import numpy as np
import tensorflow as tf

FAULT = sys.argv[1]
keras.utils.set_random_seed(0)
inputs, labels = np.random.rand(128, 8).astype("float32"), np.random.randint(0, 3, 128)


class Lookup(keras.layers.Layer):
    def call(self, values):
        rows = tf.cast(values[:, 0] * (40 if FAULT == "layer" else 0), "int32")
        return values + tf.gather(tf.zeros((4, 8)), rows)


def samples():
    for number, sample in enumerate(zip(inputs, labels, strict=True)):
        yield {}["label"] if FAULT == "generator" and number == 100 else sample


def main():
    model = keras.Sequential([keras.Input((8,)), keras.layers.Dense(8), Lookup(), keras.layers.Dense(3, "softmax")])
    model.compile("adam", "sparse_categorical_crossentropy")
    if FAULT in ("generator", "healthy"):
        signature = (tf.TensorSpec((8,)), tf.TensorSpec((), tf.int64))
        model.fit(tf.data.Dataset.from_generator(samples, output_signature=signature).batch(32), epochs=2)
    else:
        model.fit(inputs[:, :6] if FAULT == "width" else inputs, labels + (FAULT == "label"), epochs=2)


main()

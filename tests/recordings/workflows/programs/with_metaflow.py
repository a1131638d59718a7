from fit import FOLDS, RETRIES, fit
from metaflow import FlowSpec, retry, step


class Folds(FlowSpec):
    @step
    def start(self):
        self.folds = FOLDS
        self.next(self.train, foreach="folds")

    @retry(times=RETRIES, minutes_between_retries=0)
    @step
    def train(self):
        fit(self.input)
        self.next(self.join)

    @step
    def join(self, inputs):
        self.next(self.end)

    @step
    def end(self):
        pass


if __name__ == "__main__":
    Folds()

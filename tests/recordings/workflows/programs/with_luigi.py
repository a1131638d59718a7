import luigi
from fit import FOLDS, fit


class Fit(luigi.Task):
    fold = luigi.IntParameter()

    def output(self):
        return luigi.LocalTarget(f"model{self.fold}.pt")

    def run(self):
        fit(self.fold)


luigi.build([Fit(fold) for fold in FOLDS], local_scheduler=True, workers=3, log_level="INFO")

"""A Hydra application. Overrides of app.yaml make it fail."""

import logging

import hydra

log = logging.getLogger(__name__)


class Schedule:
    def __init__(self, warmup):
        self.warmup = warmup

    def rate(self, step):
        return min(1, step / self.warmup)


@hydra.main(config_path=".", config_name="app", version_base=None)
def main(config):
    log.info("Writing to %s", config.output)
    schedule = hydra.utils.instantiate(config.schedule)
    for step in range(1, 5):
        log.info("step %d/4 lr %.3f loss %.3f", step, schedule.rate(step), 2 / step)


main()

output: runs
schedule:
  _target_: __main__.Schedule
  warmup: 10

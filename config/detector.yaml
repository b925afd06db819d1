# An example for params_file:=. docs/reference.md lists every parameter and its default.
/**/occlusion_detector:
  ros__parameters:
    min_step: 0.1  # a mobile robot, which has no use for small steps
    max_rate: 10.0
    threads: 1

# What Bakeoff installs, once per user, when it finds no CmdStan. Conda can read this file too.
channels:
  - conda-forge
dependencies:
  - cmdstan==2.39.0
  - make

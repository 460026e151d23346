//! Clutch's settings, from its configuration files and the environment.

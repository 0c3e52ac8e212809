"""Measurements that users of the package never import."""

from gpg.startup import quiet_libraries

quiet_libraries()

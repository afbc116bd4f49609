# SPDX-License-Identifier: MIT
"""
The incident trial: faults planted in real software, each with its cause written down beforehand,
and healthy runs of the same software. tests/incidents/ has the Java side.
"""

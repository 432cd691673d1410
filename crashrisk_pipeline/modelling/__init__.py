"""The rules of evaluation, written once for all studies.

dataset -> splits -> reduction -> grid -> verdict -> calibration and explanation
"""

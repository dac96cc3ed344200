"""Envs in which each step offers a fixed number of candidate edits, and the agent takes one.

An observation has the same size for any level, so one policy serves every size. Search takes from
the same candidates, so the two can be compared edit for edit.
"""

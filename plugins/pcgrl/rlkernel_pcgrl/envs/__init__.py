"""The envs, one to a folder, each found by its entry point in ``rlkernel.envs``.

A kind of env of levels subclasses ``core.task.LevelTask`` and ``core.episodes.Episodes``.
"""

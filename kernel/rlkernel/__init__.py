"""Train models against rewards that you write.

``__init__.pyi`` lists the names. Each loads on first use, so ``rlkernel --help`` pays for none.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

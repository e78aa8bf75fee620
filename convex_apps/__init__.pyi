from .core.certificate import Certificate as Certificate
from .core.compare import compare as compare
from .core.errors import InfeasibleError as InfeasibleError
from .core.errors import InputError as InputError
from .core.errors import Interrupted as Interrupted
from .core.errors import NotOptimalWarning as NotOptimalWarning
from .core.errors import UnboundedError as UnboundedError
from .core.model import Model as Model
from .core.result import Result as Result
from .maxcut.model import MaxCut as MaxCut

__version__: str

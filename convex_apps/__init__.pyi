from .core.certificate import Certificate as Certificate
from .core.compare import compare as compare
from .core.errors import InfeasibleError as InfeasibleError
from .core.errors import InputError as InputError
from .core.errors import Interrupted as Interrupted
from .core.errors import NotOptimalWarning as NotOptimalWarning
from .core.errors import UnboundedError as UnboundedError
from .core.model import Model as Model
from .core.result import Result as Result
from .embedding.model import SemidefiniteEmbedding as SemidefiniteEmbedding
from .independent_set.model import IndependentSet as IndependentSet
from .maxcut.model import MaxCut as MaxCut

__version__: str
from .classification import kernels as kernels
from .classification.model import HardMarginSVM as HardMarginSVM
from .classification.model import NormBallClassifier as NormBallClassifier
from .classification.model import SoftMarginSVM as SoftMarginSVM
from .core.saving import load_result as load_result
from .core.verification import verify as verify
from .io.graphs import read_graph as read_graph
from .io.tables import read_examples as read_examples
from .io.tables import read_points as read_points
from .io.topologies import read_demands as read_demands
from .io.topologies import read_topology as read_topology

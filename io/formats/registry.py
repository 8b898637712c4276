from ..errors import Refusal
from .factory import Factory
from .n5.factory import FACTORY as N5
from .netcdf3.factory import FACTORIES as CLASSIC
from .netcdf4.factory import FACTORY as NETCDF4
from .zarr2.factory import FACTORY as ZARR2
from .zarr3.factory import FACTORY as ZARR3

FACTORIES: dict[str, Factory] = {factory.name: factory for factory in (ZARR3, ZARR2, N5, NETCDF4, CLASSIC[2])}


def factory_for(name: str) -> Factory:
    if (spelled := name.strip().lower()) not in FACTORIES:
        raise Refusal(f"There is no format {name!r}. Choose from {', '.join(FACTORIES)}.")
    return FACTORIES[spelled]

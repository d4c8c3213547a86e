"""A Spack recipe. Put it in a package repository as packages/kpmpi/package.py, and install a
checkout with `spack dev-build kpmpi@main` or `spack develop`."""

from spack.package import depends_on, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Kpmpi(CMakePackage):  # type: ignore[misc]
    """A profiler for Kokkos + MPI programs that can stay switched on."""

    has_code = False
    version("main")

    variant("mpi", default=True, description="Reduce over MPI and time MPI calls")
    variant("cuda", default=False, description="Time CUDA kernels with CUPTI; NVTX ranges")
    variant("sites", default=True, description="Source lines of kernels and allocations")
    variant("otf2", default=True, description="Export timelines as OTF2")

    depends_on("c", type="build")
    depends_on("cmake@3.19:", type="build")
    depends_on("zlib-api")
    depends_on("cjson")
    depends_on("libiberty+pic")
    depends_on("mpi", when="+mpi")
    depends_on("cuda@12.4:", when="+cuda")
    depends_on("libunwind", when="+sites")
    depends_on("elfutils", when="+sites")
    depends_on("otf2@3:", when="+otf2")

    def cmake_args(self) -> list[str]:
        return [
            self.define_from_variant("KPMPI_WITH_MPI", "mpi"),
            self.define_from_variant("KPMPI_WITH_CUPTI", "cuda"),
            self.define_from_variant("KPMPI_WITH_NVTX", "cuda"),
            self.define_from_variant("KPMPI_WITH_LIBUNWIND", "sites"),
            self.define_from_variant("KPMPI_WITH_LIBDW", "sites"),
            self.define_from_variant("KPMPI_WITH_OTF2", "otf2"),
        ]

// Solves Poisson's equation on a cube by conjugate gradients, with Tpetra, and checks the residual.
//
//   mpirun -np 4 tpetra_cg [SIDE]     SIDE cubed unknowns
#include <Tpetra_Core.hpp>
#include <Tpetra_CrsMatrix.hpp>
#include <Tpetra_Vector.hpp>

#include <cmath>
#include <cstdio>
#include <exception>

#include "../arguments.hpp"

using Map = Tpetra::Map<>;
using Matrix = Tpetra::CrsMatrix<double>;
using Vector = Tpetra::Vector<double>;
using Index = Map::global_ordinal_type;
using Kokkos::Profiling::popRegion;
using Kokkos::Profiling::pushRegion;

constexpr double tolerance = 1e-10;

// The seven-point Laplacian, with zeros beyond the faces.
void insert_rows(Matrix &matrix, const Map &map, Index side) {
  for (Index row = map.getMinGlobalIndex(); row <= map.getMaxGlobalIndex(); row++) {
    Index columns[7] = {row};
    const double values[7] = {6, -1, -1, -1, -1, -1, -1};
    int count = 1;
    for (const Index stride : {Index{1}, side, side * side}) {
      const Index position = row / stride % side;
      if (position > 0) {
        columns[count++] = row - stride;
      }
      if (position < side - 1) {
        columns[count++] = row + stride;
      }
    }
    matrix.insertGlobalValues(row, count, values, columns);
  }
}

// Starts from x = 0, and returns the number of iterations.
int conjugate_gradients(const Matrix &matrix, const Vector &b, Vector &x, int limit) {
  Vector r(b, Teuchos::Copy);
  Vector p(b, Teuchos::Copy);
  Vector q(b.getMap());
  double rr = r.dot(r);
  const double goal = tolerance * tolerance * rr;
  int iteration = 0;
  for (; iteration < limit && rr > goal; iteration++) {
    pushRegion("matvec");
    matrix.apply(p, q);
    popRegion();

    pushRegion("step");
    const double alpha = rr / p.dot(q);
    x.update(alpha, p, 1);
    r.update(-alpha, q, 1);
    popRegion();

    pushRegion("direction");
    const double previous = rr;
    rr = r.dot(r);
    p.update(1, r, rr / previous);
    popRegion();
  }
  return iteration;
}

bool solve(int side) {
  const auto comm = Tpetra::getDefaultComm();
  const auto unknowns = static_cast<Tpetra::global_size_t>(Index{side} * side * side);

  pushRegion("assemble");
  const auto map = Teuchos::rcp(new Map(unknowns, 0, comm));
  Matrix matrix(map, 7);
  pushRegion("insert rows");
  insert_rows(matrix, *map, side);
  popRegion();
  matrix.fillComplete();
  Vector b(map);
  Vector x(map);
  b.putScalar(1);
  popRegion();

  pushRegion("solve");
  const int iterations = conjugate_gradients(matrix, b, x, 20 * side);
  popRegion();

  pushRegion("check");
  Vector r(b, Teuchos::Copy);
  matrix.apply(x, r, Teuchos::NO_TRANS, -1, 1);
  const double residual = r.norm2() / b.norm2();
  popRegion();

  // The recurrence for r drifts a little from the true residual.
  const bool converged = residual < 10 * tolerance;
  if (comm->getRank() == 0) {
    std::printf("%zu unknowns on %d ranks: %s after %d iterations, relative residual %.2e\n",
                static_cast<size_t>(unknowns), comm->getSize(),
                converged ? "converged" : "NOT converged", iterations, residual);
  }
  return converged;
}

int main(int argc, char **argv) try {
  const Tpetra::ScopeGuard scope(&argc, &argv);
  const int side = count_argument(argc, argv, 1, 80, 1024);
  if (!side || argc > 2) {
    std::fputs("usage: tpetra_cg [SIDE]\n", stderr);
    return 2;
  }
  return solve(side) ? 0 : 1;
} catch (const std::exception &error) {
  std::fprintf(stderr, "tpetra_cg: %s\n", error.what());
  return 1;
}

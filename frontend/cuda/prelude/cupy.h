// What CuPy's and PyCUDA's headers for complex numbers declare.
using __lane_complex::complex;
namespace pycuda = __lane_complex;

// Textures and surfaces, by what they read and write.
typedef unsigned long long cudaTextureObject_t, cudaSurfaceObject_t, hipTextureObject_t;
enum cudaTextureReadMode { cudaReadModeElementType, cudaReadModeNormalizedFloat };
enum cudaSurfaceBoundaryMode { cudaBoundaryModeZero, cudaBoundaryModeClamp, cudaBoundaryModeTrap };
enum {
    cudaTextureType1D = 1, cudaTextureType2D, cudaTextureType3D, cudaTextureTypeCubemap, cudaTextureType1DLayered,
    cudaTextureType2DLayered, cudaSurfaceType1D = 1, cudaSurfaceType2D, cudaSurfaceType3D, cudaSurfaceType2DLayered = 6
};
template <class T, int = 1, cudaTextureReadMode = cudaReadModeElementType>
struct __attribute__((device_builtin_texture_type)) texture { unsigned handle; };
struct cudaExtent { size_t width, height, depth; };
struct cudaPitchedPtr { void *ptr; size_t pitch, xsize, ysize; };
template <class T, int = 1> struct __attribute__((device_builtin_surface_type)) surface {
    unsigned handle;
    operator cudaSurfaceObject_t() const { return handle; }
};
template <class T> struct __lane_normalized { using type = float; };
template <__lane_vector V> struct __lane_normalized<V> { using type = std::conditional_t<__lane_count<V> == 2, float2, float4>; };
#define __LANE_TEXTURE(name) \
    template <class T, class... C> T name(cudaTextureObject_t handle, C... at) { return __lane_texels<T>(__lane_key(handle, at...)); } \
    template <class T, class... C> void name(T *to, cudaTextureObject_t handle, C... at) { *to = name<T>(handle, at...); } \
    template <class T, int D, cudaTextureReadMode Mode, class... C> auto name(const texture<T, D, Mode> &from, C... at) { \
        using Texel = std::conditional_t<Mode == cudaReadModeElementType, T, typename __lane_normalized<T>::type>; \
        return __lane_texels<Texel>(__lane_key(from.handle, at...)); \
    }
__LANE_TEXTURE(tex1Dfetch) __LANE_TEXTURE(tex1D) __LANE_TEXTURE(tex2D) __LANE_TEXTURE(tex3D) __LANE_TEXTURE(texCubemap)
__LANE_TEXTURE(tex1DLayered) __LANE_TEXTURE(tex2DLayered) __LANE_TEXTURE(tex1DLod) __LANE_TEXTURE(tex2DLod)
__LANE_TEXTURE(tex3DLod) __LANE_TEXTURE(tex1DLayeredLod) __LANE_TEXTURE(tex2DLayeredLod) __LANE_TEXTURE(tex2Dgather)
__LANE_TEXTURE(texCubemapLod) __LANE_TEXTURE(texCubemapLayered)

// A surface is addressed by byte, row and slice. An access outside the largest that there can be is dropped.
char *__lane_surface(cudaSurfaceObject_t);
template <class T> T *__lane_pixel(cudaSurfaceObject_t handle, int x, int y, int z) {
    return (T *)(__lane_surface(handle) + (long(z) << 36) + (long(y) << 20)) + x / int(sizeof(T));
}
template <class T> void surf3Dwrite(T value, cudaSurfaceObject_t handle, int x, int y, int z, int = 0) {
    if (unsigned(x) < 1 << 20 && unsigned(y) < 1 << 16 && unsigned(z) < 1 << 11) *__lane_pixel<T>(handle, x, y, z) = value;
}
template <class T> T surf3Dread(cudaSurfaceObject_t handle, int x, int y, int z, int = 0) { return *__lane_pixel<T>(handle, x, y, z); }
template <class T> void surf2DLayeredwrite(T value, cudaSurfaceObject_t handle, int x, int y, int z, int = 0) { surf3Dwrite(value, handle, x, y, z); }
template <class T> void surf2Dwrite(T value, cudaSurfaceObject_t handle, int x, int y, int = 0) { surf3Dwrite(value, handle, x, y, 0); }
template <class T> void surf1Dwrite(T value, cudaSurfaceObject_t handle, int x, int = 0) { surf3Dwrite(value, handle, x, 0, 0); }
template <class T> T surf2Dread(cudaSurfaceObject_t handle, int x, int y, int = 0) { return surf3Dread<T>(handle, x, y, 0); }
template <class T> void surf2Dread(T *to, cudaSurfaceObject_t handle, int x, int y, int = 0) { *to = surf2Dread<T>(handle, x, y); }
template <class T> void surf3Dread(T *to, cudaSurfaceObject_t handle, int x, int y, int z, int = 0) { *to = surf3Dread<T>(handle, x, y, z); }
template <class T> T surf2DLayeredread(cudaSurfaceObject_t handle, int x, int y, int z, int = 0) { return surf3Dread<T>(handle, x, y, z); }
template <class T> void surf2DLayeredread(T *to, cudaSurfaceObject_t handle, int x, int y, int z, int = 0) { *to = surf3Dread<T>(handle, x, y, z); }
template <class T> T surf1Dread(cudaSurfaceObject_t handle, int x, int = 0) { return surf3Dread<T>(handle, x, 0, 0); }
template <class T> void surf1Dread(T *to, cudaSurfaceObject_t handle, int x, int = 0) { *to = surf1Dread<T>(handle, x); }

// Viscoelastic waves on a staggered grid: fourth order in space, second in
// time.
//
// Normal stresses sit at a cell's centre. A velocity sits half a cell ahead on
// its own axis, and a shear stress half a cell ahead on both of its axes. The
// outermost RIM cells are read and never written. The host defines RIM and
// BAND, and folds the time step and the cell size into the material tables.
#include <metal_stdlib>
using namespace metal;

// A cell's bits must not depend on how a compiler arranges the loop around it.
#pragma METAL fp contract(off)

// The absorbing layer at one position on an axis.
struct Layer {
  float keep, gain;
  float keep_ahead, gain_ahead;
  // Its place among the layer's positions on this axis; -1 outside the layer.
  int slot;
};

struct Cell {
  long x, y, z;
  long nx, ny;

  // Threads go through all planes of BAND rows before the next rows, so the
  // planes that a stencil reaches stay in the cache on a grid of any width.
  Cell(uint3 position, uint width, uint height)
      : x(position.x),
        y(position.z * BAND + position.y % BAND),
        z(position.y / BAND + RIM),
        nx(width),
        ny(height) {}

  bool is_in_rim() const {
    return x < RIM || x >= nx - RIM || y < RIM || y >= ny - RIM;
  }
  long index() const { return (z * ny + y) * nx + x; }

  // The layer's own fields have only `slots` positions on their axis.
  long in_x_layer(int slot, uint slots) const {
    return (z * ny + y) * slots + slot;
  }
  long in_y_layer(int slot, uint slots) const {
    return (z * slots + slot) * nx + x;
  }
  long in_z_layer(int slot) const { return (slot * ny + y) * nx + x; }
};

// The derivative half a cell ahead of element i, times the cell size.
inline float ahead(device const float* f, long i, long stride) {
  return 9.0f / 8 * (f[i + stride] - f[i]) -
         1.0f / 24 * (f[i + 2 * stride] - f[i - stride]);
}

inline float behind(device const float* f, long i, long stride) {
  return ahead(f, i - stride, stride);
}

// The stencil spreads ever smaller numbers ahead of a wave. As denormals they
// would slow some CPUs tenfold.
inline float3 flushed(float3 values) {
  return select(values, float3(0), abs(values) < 1e-24f);
}

// Three derivatives along one axis, within a convolutional perfectly matched
// layer. `is_ahead` says which of them sit half a cell ahead on that axis.
inline float3 absorb(float3 derivatives, device float& psi_x,
                     device float& psi_y, device float& psi_z, Layer layer,
                     bool3 is_ahead) {
  const float3 keep =
      select(float3(layer.keep), float3(layer.keep_ahead), is_ahead);
  const float3 gain =
      select(float3(layer.gain), float3(layer.gain_ahead), is_ahead);
  const float3 psi =
      flushed(keep * float3(psi_x, psi_y, psi_z) + gain * derivatives);
  psi_x = psi.x, psi_y = psi.y, psi_z = psi.z;
  return derivatives + psi;
}

kernel void stress(
    device float* sxx, device float* syy, device float* szz, device float* sxy,
    device float* sxz, device float* syz, device float* rxx, device float* ryy,
    device float* rzz, device float* rxy, device float* rxz, device float* ryz,
    device const float* vx, device const float* vy, device const float* vz,
    device float* psi_vx_x, device float* psi_vy_x, device float* psi_vz_x,
    device float* psi_vx_y, device float* psi_vy_y, device float* psi_vz_y,
    device float* psi_vx_z, device float* psi_vy_z, device float* psi_vz_z,
    device const uchar* material, constant float* p_modulus,
    constant float* p_loss, constant float* s_modulus, constant float* s_loss,
    constant float2* shear, constant Layer* layer_x, constant Layer* layer_y,
    constant Layer* layer_z, constant uint& nx, constant uint& ny,
    constant uint& slots, constant float& decay,
    uint3 position [[thread_position_in_grid]]) {
  const Cell cell(position, nx, ny);
  if (cell.is_in_rim()) {
    return;
  }
  const long i = cell.index(), row = cell.nx, plane = cell.nx * cell.ny;

  float3 normal = float3(sxx[i], syy[i], szz[i]);
  float3 tangent = float3(sxy[i], sxz[i], syz[i]);
  const float3 normal_memory = float3(rxx[i], ryy[i], rzz[i]);
  const float3 tangent_memory = float3(rxy[i], rxz[i], ryz[i]);

  // The derivatives of the three velocities along each axis.
  float3 dx = float3(behind(vx, i, 1), ahead(vy, i, 1), ahead(vz, i, 1));
  float3 dy = float3(ahead(vx, i, row), behind(vy, i, row), ahead(vz, i, row));
  float3 dz =
      float3(ahead(vx, i, plane), ahead(vy, i, plane), behind(vz, i, plane));

  // A shear stress lies between four cells. Their compliances add, so an edge
  // that touches a fluid carries none.
  const uchar m = material[i];
  const float2 here = shear[m], next_x = shear[material[i + 1]],
               next_y = shear[material[i + row]],
               next_z = shear[material[i + plane]];
  const float2 xy = here + next_x + next_y + shear[material[i + 1 + row]];
  const float2 xz = here + next_x + next_z + shear[material[i + 1 + plane]];
  const float2 yz = here + next_y + next_z + shear[material[i + row + plane]];

  const Layer on_x = layer_x[cell.x];
  const Layer on_y = layer_y[cell.y];
  const Layer on_z = layer_z[cell.z];
  if (on_x.slot >= 0) {
    const long j = cell.in_x_layer(on_x.slot, slots);
    dx = absorb(dx, psi_vx_x[j], psi_vy_x[j], psi_vz_x[j], on_x,
                bool3(false, true, true));
  }
  if (on_y.slot >= 0) {
    const long j = cell.in_y_layer(on_y.slot, slots);
    dy = absorb(dy, psi_vx_y[j], psi_vy_y[j], psi_vz_y[j], on_y,
                bool3(true, false, true));
  }
  if (on_z.slot >= 0) {
    const long j = cell.in_z_layer(on_z.slot);
    dz = absorb(dz, psi_vx_z[j], psi_vy_z[j], psi_vz_z[j], on_z,
                bool3(true, true, false));
  }

  const float swelling = dx.x + dy.y + dz.z;
  const float3 sideways = 2 * (swelling - float3(dx.x, dy.y, dz.z));
  const float3 normal_rate = p_modulus[m] * swelling - s_modulus[m] * sideways;
  const float3 normal_loss = p_loss[m] * swelling - s_loss[m] * sideways;

  const float3 sliding = float3(dy.x + dx.y, dz.x + dx.z, dz.y + dy.z);
  const float3 tangent_rate = sliding * (1 / float3(xy.x, xz.x, yz.x));
  const float3 tangent_loss = tangent_rate * float3(xy.y, xz.y, yz.y);

  // A standard linear solid, by the trapezoidal rule.
  const float3 normal_next =
      flushed(decay * normal_memory - (1 - decay) * normal_loss);
  const float3 tangent_next =
      flushed(decay * tangent_memory - (1 - decay) * tangent_loss);
  normal = flushed(normal + normal_rate + 0.5f * (normal_memory + normal_next));
  tangent =
      flushed(tangent + tangent_rate + 0.5f * (tangent_memory + tangent_next));

  sxx[i] = normal.x, syy[i] = normal.y, szz[i] = normal.z;
  sxy[i] = tangent.x, sxz[i] = tangent.y, syz[i] = tangent.z;
  rxx[i] = normal_next.x, ryy[i] = normal_next.y, rzz[i] = normal_next.z;
  rxy[i] = tangent_next.x, rxz[i] = tangent_next.y, ryz[i] = tangent_next.z;
}

kernel void velocity(device float* vx, device float* vy, device float* vz,
                     device const float* sxx, device const float* syy,
                     device const float* szz, device const float* sxy,
                     device const float* sxz, device const float* syz,
                     device float* psi_sxx_x, device float* psi_sxy_x,
                     device float* psi_sxz_x, device float* psi_sxy_y,
                     device float* psi_syy_y, device float* psi_syz_y,
                     device float* psi_sxz_z, device float* psi_syz_z,
                     device float* psi_szz_z, device const uchar* material,
                     constant float* density, constant Layer* layer_x,
                     constant Layer* layer_y, constant Layer* layer_z,
                     constant uint& nx, constant uint& ny, constant uint& slots,
                     uint3 position [[thread_position_in_grid]]) {
  const Cell cell(position, nx, ny);
  if (cell.is_in_rim()) {
    return;
  }
  const long i = cell.index(), row = cell.nx, plane = cell.nx * cell.ny;

  float3 v = float3(vx[i], vy[i], vz[i]);

  // The forces on the three velocities, from the stresses along each axis.
  float3 dx = float3(ahead(sxx, i, 1), behind(sxy, i, 1), behind(sxz, i, 1));
  float3 dy =
      float3(behind(sxy, i, row), ahead(syy, i, row), behind(syz, i, row));
  float3 dz = float3(behind(sxz, i, plane), behind(syz, i, plane),
                     ahead(szz, i, plane));
  const float3 two_densities =
      density[material[i]] + float3(density[material[i + 1]],
                                    density[material[i + row]],
                                    density[material[i + plane]]);

  const Layer on_x = layer_x[cell.x];
  const Layer on_y = layer_y[cell.y];
  const Layer on_z = layer_z[cell.z];
  if (on_x.slot >= 0) {
    const long j = cell.in_x_layer(on_x.slot, slots);
    dx = absorb(dx, psi_sxx_x[j], psi_sxy_x[j], psi_sxz_x[j], on_x,
                bool3(true, false, false));
  }
  if (on_y.slot >= 0) {
    const long j = cell.in_y_layer(on_y.slot, slots);
    dy = absorb(dy, psi_sxy_y[j], psi_syy_y[j], psi_syz_y[j], on_y,
                bool3(false, true, false));
  }
  if (on_z.slot >= 0) {
    const long j = cell.in_z_layer(on_z.slot);
    dz = absorb(dz, psi_sxz_z[j], psi_syz_z[j], psi_szz_z[j], on_z,
                bool3(false, false, true));
  }

  v = flushed(v + 2 * (dx + dy + dz) * (1 / two_densities));
  vx[i] = v.x, vy[i] = v.y, vz[i] = v.z;
}

// The waveform between its samples, which are half a step apart. It is zero
// before the first, and the host gives enough for the last step.
inline float played(device const float* waveform, uint half_steps,
                    float delay) {
  const float whole = floor(delay), part = delay - whole;
  if (whole >= float(half_steps)) {
    return 0;
  }
  const uint after = half_steps - uint(whole);
  return (1 - part) * waveform[after] + part * waveform[after - 1];
}

// One thread for each source. `weights` are for pressure, then vx, vy and vz.
kernel void drive(device float* sxx, device float* syy, device float* szz,
                  device float* vx, device float* vy, device float* vz,
                  device const long* source_cells, device const float4* weights,
                  device const float* delays, device const float* waveform,
                  constant uint& step,
                  uint source [[thread_position_in_grid]]) {
  const long i = source_cells[source];
  const float3 normal = float3(sxx[i], syy[i], szz[i]);
  const float3 v = float3(vx[i], vy[i], vz[i]);
  const float4 weight = weights[source];
  const float push = weight.x * played(waveform, 2 * step + 1, delays[source]);
  const float3 kick =
      weight.yzw * played(waveform, 2 * step + 2, delays[source]);
  sxx[i] = normal.x - push, syy[i] = normal.y - push, szz[i] = normal.z - push;
  vx[i] = v.x + kick.x, vy[i] = v.y + kick.y, vz[i] = v.z + kick.z;
}

inline float pressure(float sxx, float syy, float szz) {
  return -(sxx + syy + szz) / 3;
}

kernel void sense(device float4* traces, device const float* sxx,
                  device const float* syy, device const float* szz,
                  device const float* vx, device const float* vy,
                  device const float* vz, device const long* sensor_cells,
                  constant uint& step, uint sensor [[thread_position_in_grid]],
                  uint sensors [[threads_per_grid]]) {
  const long i = sensor_cells[sensor];
  traces[ulong(step) * sensors + sensor] =
      float4(pressure(sxx[i], syy[i], szz[i]), vx[i], vy[i], vz[i]);
}

kernel void track_peak(device float* peak, device const float* sxx,
                       device const float* syy, device const float* szz,
                       constant uint& plane_cells,
                       uint2 position [[thread_position_in_grid]]) {
  const ulong i = ulong(position.y + RIM) * plane_cells + position.x;
  // Unlike max(), this keeps a NaN.
  const float now = abs(pressure(sxx[i], syy[i], szz[i]));
  peak[i] = now <= peak[i] ? peak[i] : now;
}

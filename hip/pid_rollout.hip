// Simulates candidate gains on control loops, as src/kernels/pid_rollout/scalar.rs defines it.
//
// A block takes THREADS * PER_THREAD candidates of one loop and writes the best of them.
// Past controls wait in a ring in shared memory, of which a loop uses `delay + 1` of SLOTS slots.

struct Loop {
  float a, b, y0, set_point;
  u32 delay;
};

struct Gains {
  float kp, ki, kd;
};

struct Settings {
  u32 steps;
  float dt, limit, band, overshoot_weight, settling_weight, energy_weight;
};

struct Outcome {
  u32 candidate;
  float score, iae, ise, overshoot, settling, energy;
};

struct alignas(4 * PER_THREAD) Controls {
  float at[PER_THREAD];
};

struct Rollout {
  float kp, ki_dt, kd_over_dt;
  float y, error, previous_error, error_sum;
  float absolute_sum, square_sum, lowest_error, control_sum;
  u32 unsettled_steps;
};

// Lower is better. Scores are not negative, so they order like their bits, with NaN after infinity.
INLINE u64 rank_of(const Outcome &outcome) { return (u64)bits_of(outcome.score) << 32 | outcome.candidate; }

INLINE Outcome outcome_of(const Rollout &r, u32 candidate, const Settings &settings) {
  Outcome o;
  o.candidate = candidate;
  o.iae = r.absolute_sum * settings.dt;
  o.ise = r.square_sum * settings.dt;
  o.overshoot = fabsf(r.lowest_error);
  o.settling = (float)r.unsettled_steps * settings.dt;
  o.energy = r.control_sum * settings.dt;
  o.score = o.iae + settings.overshoot_weight * o.overshoot + settings.settling_weight * o.settling +
            settings.energy_weight * o.energy;
  return o;
}

KERNEL(THREADS)
pid_rollout(const Loop *__restrict__ loops, const Gains *__restrict__ candidates, u32 count, Settings settings,
            Outcome *__restrict__ best_of_block) {
  __shared__ Controls ring[SLOTS * THREADS];
  __shared__ u64 ranks[THREADS];
  const Loop loop = loops[blockIdx.y];
  const u32 first = (blockIdx.x * THREADS + threadIdx.x) * PER_THREAD;

  Rollout rollouts[PER_THREAD] = {};
#pragma unroll
  for (int i = 0; i < PER_THREAD; i++) {
    // Spare places repeat the last candidate, and lose the tie to it.
    const Gains gains = candidates[first + i < count ? first + i : count - 1];
    Rollout &r = rollouts[i];
    r.kp = gains.kp;
    r.ki_dt = gains.ki * settings.dt;
    r.kd_over_dt = gains.kd / settings.dt;
    r.y = loop.y0;
    r.error = r.previous_error = loop.set_point - loop.y0;
  }

  Controls *const own = ring + threadIdx.x;
  const u32 last_slot = loop.delay * THREADS;
  for (u32 slot = 0; slot <= last_slot; slot += THREADS) own[slot] = Controls{};

  u32 slot = 0;
#pragma unroll 4
  for (u32 step = 1; step <= settings.steps; step++) {
    Controls controls;
#pragma unroll
    for (int i = 0; i < PER_THREAD; i++) {
      Rollout &r = rollouts[i];
      r.error_sum += r.error;
      const float wanted = fused(r.kd_over_dt, r.error - r.previous_error, fused(r.ki_dt, r.error_sum, r.kp * r.error));
      const float control = fminf(fmaxf(wanted, -settings.limit), settings.limit);
      r.control_sum = fused(control, control, r.control_sum);
      controls.at[i] = control;
    }
    own[slot] = controls;
    slot = slot == last_slot ? 0 : slot + THREADS;
    const Controls delayed = own[slot];
#pragma unroll
    for (int i = 0; i < PER_THREAD; i++) {
      Rollout &r = rollouts[i];
      r.y = fused(loop.a, r.y, loop.b * delayed.at[i]);
      r.previous_error = r.error;
      r.error = loop.set_point - r.y;
      r.absolute_sum += fabsf(r.error);
      r.square_sum = fused(r.error, r.error, r.square_sum);
      r.lowest_error = fminf(r.lowest_error, r.error);
      if (fabsf(r.error) > settings.band) r.unsettled_steps = step;
    }
  }

  Outcome best = outcome_of(rollouts[0], first, settings);
#pragma unroll
  for (int i = 1; i < PER_THREAD; i++) {
    const Outcome other = outcome_of(rollouts[i], first + i, settings);
    if (rank_of(other) < rank_of(best)) best = other;
  }
  ranks[threadIdx.x] = rank_of(best);
  __syncthreads();
  bool is_beaten = false;
#pragma unroll 8
  for (int thread = 0; thread < THREADS; thread++) is_beaten |= ranks[thread] < rank_of(best);
  if (!is_beaten) best_of_block[blockIdx.y * gridDim.x + blockIdx.x] = best;
}

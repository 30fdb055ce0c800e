// Real requests, which must compile against the types that are generated from the OpenAPI document.
import createClient from "openapi-fetch";
import type { paths } from "./api";

const api = createClient<paths>();
const params = { path: { id: "demo" } };
const inputs = { player: { move: [1, 0], jump: true } };

export async function play(): Promise<number[]> {
  await api.POST("/v1/worlds", { body: { id: "demo", level: { source: "##" }, bodies: [{ radius: 4 }] } });
  await api.POST("/v1/worlds/{id}/load-level", {
    params: { ...params, query: { tile_size: 8, solid_layers: ["Walls"] } },
    body: { source: "XX", legend: { X: "solid" }, solids: [{ rect: [0, 0, 8, 4] }], player: { size: [4, 4] } },
  });
  await api.POST("/v1/worlds/{id}/query", {
    params,
    body: { queries: [{ type: "ray", from: [40, 40], to: [40, 400] }, { type: "overlap", position: [0, 0], radius: 2 }] },
  });
  await api.POST("/v1/worlds/{id}/bodies", { params, body: { radius: 4, controller: {} } });
  await api.POST("/v1/worlds/{id}/bodies", { params, body: [{ size: [2, 2], layer: ["crate"] }] });
  await api.POST("/v1/worlds/{id}/rollout", { params, body: { plans: [[{ ticks: 20, inputs }, {}]], until: "goal" } });
  await api.POST("/v1/worlds/{id}/clone", { params, body: {} });
  await api.POST("/v1/worlds/{id}/step", { params });
  await api.GET("/v1/worlds/{id}/watch", { params: { ...params, query: { after: 3, select: ["player"] } } });
  await api.POST("/v1/envs", { body: { num_envs: 2, levels: { count: 10 }, rewards: { coin: 2 }, settings: { dt: 0.02 } } });
  await api.POST("/v1/envs/{id}/reset", { params, body: { seeds: [1, null] } });
  await api.POST("/v1/envs/{id}/step", { params, body: { actions: [2, 5] } });
  // @ts-expect-error: ticks is a number
  await api.POST("/v1/worlds/{id}/step", { params, body: { ticks: "many" } });
  // @ts-expect-error: a ray needs its end
  await api.POST("/v1/worlds/{id}/query", { params, body: { queries: [{ type: "ray", from: [0, 0] }] } });
  const changed = await api.PATCH("/v1/worlds/{id}/bodies/{body_id}", {
    params: { path: { id: "demo", body_id: "player" } },
    body: { position: [40, 40], controller: { boosts: 2 } },
  });
  const { data, error } = await api.POST("/v1/worlds/{id}/step", { params, body: { ticks: 30, inputs } });
  if (error || changed.error) throw new Error(error?.detail);
  return [...data.bodies.player.position, changed.data.gravity_scale];
}

---
# The types are raw because cluster_info converts and checks the values.
argument_specs:
  main:
    short_description: List every cluster in an account, and the resources that deleted clusters left
    description:
      - Writes nothing to the cloud. Later tasks find the result of M(slipway.cloud.cluster_info) in C(audit_result).
    options:
      slipway_provider: {type: raw, description: "openstack, digitalocean or scaleway. By default SLIPWAY_PROVIDER."}
      slipway_region: {type: raw, description: The region. Required except on OpenStack.}
      slipway_credentials: {type: raw, description: "The connection options of the modules, as a mapping."}
      slipway_timeout: {type: raw, description: "Seconds for the reading, 1200 by default."}
      slipway_audit_file: {type: raw, description: Where to write the result as JSON.}
      slipway_prices: {type: raw, description: "Your own monthly prices, as a mapping, where the cloud has none."}

---
# Where each recording comes from. The cassettes of terraform-provider-scaleway are under the MPL 2.0, and those of
# scaleway-cli under the Apache License 2.0. They are downloaded, and never committed here.
scenarios:
  - repository: scaleway/terraform-provider-scaleway
    commit: b2d45ed4bd720e127167f80f1e0b86c7833577e6
    cassettes:
      lb-create-update-delete: internal/services/lb/testdata/lb-basic.cassette.yaml
      lb-assigned-ips: internal/services/lb/testdata/lb-assigned-ips.cassette.yaml
      lb-ip-outlives-lb: internal/services/lb/testdata/ip-basic.cassette.yaml
      lb-backend: internal/services/lb/testdata/backend-basic.cassette.yaml
      lb-frontend: internal/services/lb/testdata/frontend-basic.cassette.yaml
      lb-acl: internal/services/lb/testdata/acl-basic.cassette.yaml
      lb-private-network: internal/services/lb/testdata/lb-private-network-basic.cassette.yaml
      lb-list-filters: internal/services/lb/testdata/data-source-lbs-basic.cassette.yaml
      instance-server: internal/services/instance/testdata/server-minimal.cassette.yaml
      instance-power-states: internal/services/instance/testdata/server-state-stop.cassette.yaml
      instance-flexible-ip: internal/services/instance/testdata/server-ips.cassette.yaml
      instance-user-data: internal/services/instance/testdata/server-user-data-with-cloud-init-at-start.cassette.yaml
      instance-security-group: internal/services/instance/testdata/security-group-basic.cassette.yaml
      instance-security-group-rules: internal/services/instance/testdata/security-group-rules-basic.cassette.yaml
      block-volume-attach-by-update: internal/services/instance/testdata/server-additional-volumes.cassette.yaml
      block-volume-resize: internal/services/block/testdata/volume-update-size.cassette.yaml
      vpc-private-network: internal/services/vpc/testdata/vpc-private-network-basic.cassette.yaml
      gateways-and-certificates/gateway-network: internal/services/vpcgw/testdata/vpc-gateway-network-with-ipam-config.cassette.yaml
      gateways-and-certificates/gateway-reserved-ip: internal/services/vpcgw/testdata/vpc-public-gateway-attach-to-ip.cassette.yaml
      gateways-and-certificates/lb-certificate: internal/services/lb/testdata/certificate-basic.cassette.yaml
      gateways-and-certificates/lb-frontend-certificate: internal/services/lb/testdata/frontend-certificate.cassette.yaml
      ipam-ip: internal/services/ipam/testdata/ipamip-basic.cassette.yaml
      ipam-private-nic: internal/services/instance/testdata/private-nic-with-ipam.cassette.yaml
      iam-ssh-key: internal/services/iam/testdata/ssh-key-basic.cassette.yaml
      domain-record: internal/services/domain/testdata/domain-record-basic.cassette.yaml
      instance-types-and-prices: internal/services/instance/testdata/data-source-server-type-basic.cassette.yaml
  - repository: scaleway/scaleway-cli
    commit: c2d470d86b4e7a1f7be7627658caff8558397db1
    cassettes:
      instance-private-nic: internal/namespaces/instance/v1/testdata/test-get-private-nic-get-from-id.cassette.yaml
      instance-placement-group: internal/namespaces/instance/v1/testdata/test-get-placement-group-simple.cassette.yaml
      block-volume-attach: internal/namespaces/instance/v1/testdata/test-server-delete-with-sbs-volumes.cassette.yaml
      block-volume-detach: internal/namespaces/instance/v1/testdata/test-server-terminate-with-block.cassette.yaml
errors:
  - shape: not_found
    repository: scaleway/terraform-provider-scaleway
    commit: b2d45ed4bd720e127167f80f1e0b86c7833577e6
    cassette: internal/services/instance/testdata/server-minimal.cassette.yaml
    index: 31
  - shape: not_found (load balancer API, no type)
    repository: scaleway/terraform-provider-scaleway
    commit: b2d45ed4bd720e127167f80f1e0b86c7833577e6
    cassette: internal/services/lb/testdata/lb-basic.cassette.yaml
    index: 30
  - shape: transient_state
    repository: scaleway/terraform-provider-scaleway
    commit: b2d45ed4bd720e127167f80f1e0b86c7833577e6
    cassette: internal/services/vpc/testdata/data-source-routes-basic.cassette.yaml
    index: 18
  - shape: precondition_failed
    repository: scaleway/terraform-provider-scaleway
    commit: 17cccd7b048dcfc44fc916d4379334719f4e3f69
    cassette: scaleway/testdata/rdb-instance-private-network.cassette.yaml
    index: 104
  - shape: quotas_exceeded
    repository: scaleway/terraform-provider-scaleway
    commit: 7fb48fd8cf31d681bec830033da033569258924d
    cassette: internal/services/cockpit/testdata/cockpit-premium-plan-by-id.cassette.yaml
    index: 2
  - shape: invalid_arguments
    repository: scaleway/scaleway-cli
    commit: c2d470d86b4e7a1f7be7627658caff8558397db1
    cassette: internal/namespaces/instance/v1/testdata/test-server-volume-update-detach-invalid-volume-uuid.cassette.yaml
    index: 5
  - shape: invalid_request_error
    repository: scaleway/scaleway-cli
    commit: f7ac720ec9702e62ee38921c432776d3db30b4b6
    cassette: internal/namespaces/instance/v1/testdata/test-server-update-no-initial-placement-group&-placement-group-id=invalid-pg-id.cassette.yaml
    index: 7
  - shape: permissions_denied
    repository: scaleway/terraform-provider-scaleway
    commit: b2d45ed4bd720e127167f80f1e0b86c7833577e6
    cassette: internal/services/instance/testdata/action-instance-create-snapshot-sbs.cassette.yaml
    index: 19
  - shape: denied_authentication
    repository: scaleway/scaleway-cli
    commit: c2d470d86b4e7a1f7be7627658caff8558397db1
    cassette: cmd/scw/testdata/test-all-usage-rdb-acl-add-usage.cassette.yaml
    index: 0
  - shape: rate limit (empty body)
    repository: scaleway/terraform-provider-scaleway
    commit: b2d45ed4bd720e127167f80f1e0b86c7833577e6
    cassette: internal/services/block/testdata/list-block-volumes-with-tags.cassette.yaml
    index: 221
  - shape: message only
    repository: scaleway/terraform-provider-scaleway
    commit: b2d45ed4bd720e127167f80f1e0b86c7833577e6
    cassette: internal/services/domain/testdata/domain-zone-root-zone.cassette.yaml
    index: 7

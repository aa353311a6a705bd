---
awx_organization: Default
awx_project_url: https://git.example.org/platform/slipway.git
awx_image: YOUR-REGISTRY/slipway-ee:latest

# The rest is optional. The credentials must exist, so leave it out of the first run, which creates their types.
awx_credentials: [Our OpenStack, Our DigitalOcean, Our Scaleway]
awx_machine_credential: Our SSH key
awx_backup_credential: Our backup password
# awx_instance_group: One job at a time
awx_fleet_file: examples/fleet.yml
awx_accounts:
  - {provider: openstack, credential: Our OpenStack}
  - {provider: digitalocean, region: fra1, credential: Our DigitalOcean}
  - {provider: scaleway, region: fr-par, credential: Our Scaleway}

"""Plans the lb_cleanup module, which deletes the load balancers, floating IPs and firewalls of a cluster's CCM."""

from __future__ import annotations

from ..cluster import networking
from ..engine.plan import Plan
from ..engine.state import CloudState
from ..model.resources import Firewall, FloatingIP, LoadBalancer, NetworkAttachment, Server
from ..options.modules.cleanup import LbCleanupOptions
from .ccm.plan import CcmPlan
from .ccm.refusals import refuse_if_name_is_a_default, refuse_if_running
from .deletions import DeletionPlan
from .firewalls import delete_ccm_firewalls, find_ccm_firewalls
from .floating_ips import plan_remaining_floating_ips
from .load_balancers import plan_ccm_load_balancers
from .services import NO_SERVICE_INFO, ServiceInfo


def plan_lb_cleanup(state: CloudState, want: LbCleanupOptions, service_info: ServiceInfo = NO_SERVICE_INFO) -> Plan:
    """Plan the deletion of what the cluster's cloud-controller-manager created."""
    state.prefetch(LoadBalancer, FloatingIP, Firewall, NetworkAttachment, Server, networking.subnet_kind(state))
    ccm = CcmPlan(DeletionPlan(Plan(), state, want.cluster, want.keep), want, service_info)
    refuse_if_name_is_a_default(ccm)
    # The load balancers come first, because each later step asks which of them are deleted.
    plan_ccm_load_balancers(ccm)
    plan_remaining_floating_ips(ccm)
    delete_ccm_firewalls(ccm, find_ccm_firewalls(ccm))
    if not want.force:
        refuse_if_running(ccm)
    return ccm.plan

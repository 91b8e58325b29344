#pragma once

#include "model/audit.hpp"
#include "model/autoscaler.hpp"
#include "model/backup_target.hpp"
#include "model/batch.hpp"
#include "model/catalog.hpp"
#include "model/cluster_server.hpp"
#include "model/config.hpp"
#include "model/definition.hpp"
#include "model/event.hpp"
#include "model/identity_provider.hpp"
#include "model/job.hpp"
#include "model/lease.hpp"
#include "model/network.hpp"
#include "model/network_policy.hpp"
#include "model/node.hpp"
#include "model/notifier.hpp"
#include "model/quota.hpp"
#include "model/replica.hpp"
#include "model/scale_request.hpp"
#include "model/service.hpp"
#include "model/stack.hpp"
#include "model/sync.hpp"
#include "model/token.hpp"
#include "model/upload.hpp"
#include "model/usage_records.hpp"
#include "model/user.hpp"
#include "model/volume.hpp"
#include "model/volume_transfer.hpp"
#include "model/workload.hpp"

/// The one list of the kinds that are compiled in, OAM's aside. The registry of names, the state's indexes and the
/// strategies are all made from it. To add a kind, write its struct in model/ and its `strategy_for` in cluster/kinds/,
/// and name it here. The program does not link while a strategy is missing.
#define DROVER_BUILT_IN_KINDS(KIND) \
  KIND(Namespace)                   \
  KIND(Node)                        \
  KIND(Workload)                    \
  KIND(Replica)                     \
  KIND(Revision)                    \
  KIND(Secret)                      \
  KIND(ConfigMap)                   \
  KIND(Volume)                      \
  KIND(Event)                       \
  KIND(Quota)                       \
  KIND(Token)                       \
  KIND(User)                        \
  KIND(Batch)                       \
  KIND(ScaleRequest)                \
  KIND(Network)                     \
  KIND(Service)                     \
  KIND(ClusterNetwork)              \
  KIND(Autoscaler)                  \
  KIND(Job)                         \
  KIND(Stack)                       \
  KIND(Catalog)                     \
  KIND(CatalogEntry)                \
  KIND(Pin)                         \
  KIND(PrivateImage)                \
  KIND(Definition)                  \
  KIND(NetworkPolicy)               \
  KIND(UsageMeter)                  \
  KIND(UsageHistory)                \
  KIND(Upload)                      \
  KIND(UploadPart)                  \
  KIND(IdentityProvider)            \
  KIND(BackupTarget)                \
  KIND(VolumeTransfer)              \
  KIND(ClusterServer)               \
  KIND(AuditPage)                   \
  KIND(Lease)                       \
  KIND(Sync)                        \
  KIND(Notifier)                    \
  KIND(StaleCopies)

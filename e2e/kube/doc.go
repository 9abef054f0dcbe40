// Package kube tests the Kubernetes back end on a real cluster, which scripts/with-cluster.sh starts.
package kube

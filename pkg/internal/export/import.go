package export

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/google/go-containerregistry/pkg/v1/tarball"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/epinio/kubectl-epinio/pkg/internal/apps"
	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/configuration"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/image"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/textfile"
)

// Import makes an export, ours or upstream's, an ordinary app. The name may be empty, and the change overrides what was exported.
func Import(ctx context.Context, manager apps.Manager, folder, name string, change appspec.Change) (apps.Result, error) {
	record, err := readRecord(folder)
	if err != nil {
		return apps.Result{}, err
	}
	arrival := apps.Arrival{Action: "import", Image: record.Image}
	if err := readImage(folder, &arrival); err != nil {
		return apps.Result{}, err
	}
	if record.Chart.Digest != "" {
		archive, err := textfile.ReadBytes(filepath.Join(folder, chartFile))
		if err != nil {
			return apps.Result{}, err
		}
		if arrival.Chart, err = helm.FromArchive(archive); err != nil {
			return apps.Result{}, err
		}
		arrival.ChartRef = record.Chart
		arrival.ChartRef.Digest = arrival.Chart.Digest()
	}
	if err := createConfigurations(ctx, manager, folder, &record.Spec); err != nil {
		return apps.Result{}, err
	}
	arrival.Edit = func(target appspec.Spec, place appspec.Place, exists bool) appspec.Spec {
		spec := record.Spec
		spec.Staging, spec.Services, spec.Environment = target.Staging, appspec.Set(spec.Services, target.Services), map[string]string{}
		maps.Copy(spec.Environment, target.Environment)
		if spec.Configurations = appspec.Set(spec.Configurations, target.Configurations); exists {
			spec.Routes = target.Routes
		}
		var missing []string
		for key, value := range record.Spec.Environment {
			_, given := change.Environment[key]
			if _, has := spec.Environment[key]; value != appspec.Placeholder {
				spec.Environment[key] = value
			} else if !has && !given {
				missing = append(missing, key)
			}
		}
		if len(missing) > 0 {
			manager.Report.Warnf("the export has no values for %s, so they are not set; give them with -e or --env-file", strings.Join(appspec.Set(missing), ", "))
		}
		return spec.Apply(change, place)
	}
	return manager.Adopt(ctx, cmp.Or(name, record.Name), arrival)
}

func readRecord(folder string) (appspec.Record, error) {
	var record appspec.Record
	text, err := textfile.Read(filepath.Join(folder, recordFile))
	if errors.Is(err, fs.ErrNotExist) {
		return fromUpstream(folder)
	} else if err != nil {
		return record, err
	}
	if err := json.Unmarshal([]byte(text), &record); err != nil {
		return record, fault.Invalid.Errorf("%s is damaged: %w", recordFile, err).Advise("Export the app again.")
	}
	if record.Format > appspec.Format {
		return record, fault.Newer("the export", record.Format, appspec.Format)
	}
	return record, nil
}

// fromUpstream reads what upstream's values tell. The app then gets the target's chart.
func fromUpstream(folder string) (appspec.Record, error) {
	text, err := textfile.Read(filepath.Join(folder, valuesFile))
	var values appspec.Running
	if err == nil {
		err = yaml.Unmarshal([]byte(text), &values)
	}
	if err != nil || values.Epinio.AppName == "" {
		return appspec.Record{}, fault.Invalid.Errorf("%s is not an export: %w", folder, cmp.Or(err, errors.New("its values name no app"))).
			Advise("Give the folder that 'app export' wrote.")
	}
	spec := appspec.Spec{Instances: values.Epinio.ReplicaCount, Environment: map[string]string{}, Settings: map[string]string{}, Routes: new(values.RouteNames())}
	for _, variable := range values.Epinio.Env {
		spec.Environment[variable.Name] = variable.Value
	}
	for key, value := range values.UserConfig {
		spec.Settings[key] = fmt.Sprint(value)
		if number, ok := value.(float64); ok { // which Sprint may write as 1e+06
			spec.Settings[key] = strconv.FormatFloat(number, 'f', -1, 64)
		}
	}
	for _, bound := range values.Epinio.ConfigPaths {
		if bound.Name == bound.Path { // the others are services' Secrets
			spec.Configurations = append(spec.Configurations, bound.Name)
		}
	}
	return appspec.Record{Name: values.Epinio.AppName, Spec: spec, Image: appspec.Image{StageID: values.Epinio.StageID}}, nil
}

func readImage(folder string, arrival *apps.Arrival) (err error) {
	path := filepath.Join(folder, imageFile)
	if arrival.Content, err = tarball.ImageFromPath(path, nil); err != nil {
		return fault.Invalid.Errorf("cannot read the image %s: %w", path, err).Advise("Export the app again.")
	}
	config, err := arrival.Content.ConfigFile()
	if err != nil {
		return err
	}
	found := &arrival.Image
	found.User, found.Architecture, found.Launcher = config.Config.User, config.Architecture, config.Config.Labels[image.LifecycleLabel] != ""
	return nil
}

// createConfigurations creates the exported ones that are missing. Those that exist are the target's own, and stay.
func createConfigurations(ctx context.Context, manager apps.Manager, folder string, spec *appspec.Spec) error {
	text, err := os.ReadFile(filepath.Join(folder, secretsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	objects, parseErr := kube.Objects(string(textfile.ToUTF8(text)))
	if err := errors.Join(err, parseErr); err != nil {
		return fault.Invalid.Errorf("cannot read %s: %w", secretsFile, err)
	}
	for _, object := range objects {
		var secret corev1.Secret
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &secret); err != nil {
			return fault.Invalid.Errorf("cannot read %s: %w", secretsFile, err)
		}
		if _, err := configuration.Get(ctx, manager.Cluster, secret.Name); err == nil || !slices.Contains(spec.Configurations, secret.Name) {
			continue
		}
		data := map[string][]byte{}
		maps.Copy(data, secret.Data)
		for key, value := range secret.StringData {
			data[key] = []byte(value)
		}
		if manager.DryRun {
			manager.Report.Notef("The configuration %s would be created and bound.", secret.Name)
			spec.Configurations = appspec.Without(spec.Configurations, secret.Name)
		} else if err := configuration.Create(ctx, manager.Cluster, secret.Name, data); err != nil {
			return err
		}
	}
	return nil
}

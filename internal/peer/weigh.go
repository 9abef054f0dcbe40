package peer

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/acpmux/acpmux/internal/jsonrpc"
)

const (
	maxSwell   = 64 << 20 // what decoding may add to a message
	cannotHarm = 64 << 10 // a message that is too short to add that much
)

// weigh decodes a host's message and says about how much memory the result takes.
// Its length does not tell: each {} in a list becomes a whole struct.
func weigh(data []byte, into any) (size int, err error) {
	count := json.UnmarshalFromFunc(func(_ *jsontext.Decoder, value any) error {
		if size += int(reflect.TypeOf(value).Elem().Size()); size > maxSwell {
			return fmt.Errorf("its values take more than the limit of %d MiB", maxSwell>>20)
		}
		return errors.ErrUnsupported // so it is decoded as usual
	})
	err = json.Unmarshal(data, into, jsonrpc.Lenient, json.WithUnmarshalers(count))
	return size + len(data), err
}

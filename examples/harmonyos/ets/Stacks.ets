import { common } from '@kit.AbilityKit'
import shop from 'libshop.so'

// Call this from the ability's onCreate. It returns 0 or an errno value.
export function reportNativeCrashes(context: common.Context): number {
  return shop.install(context.filesDir + '/crashes')
}

export function nativeStack(): string {
  return shop.here()
}
